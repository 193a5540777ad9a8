"""The checks of `claimlog doctor`. They only read."""
