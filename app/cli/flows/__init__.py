"""claimlog flow"""
