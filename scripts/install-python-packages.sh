#!/bin/sh
# Brings .venv up to date, and removes nothing from it. PYTHON chooses the interpreter of a new one.
#   (no argument)  what the service needs
#   dev            that, and the tools that test and check it
#   peers          what the service needs, and the frameworks that `make bench` compares it with
#   lock           only the resolver, since the pins may be what is broken
set -eu
cd "$(dirname "$0")/.."
wanted=${1:-service}

find_python() {
    for python in "${PYTHON:-python3}" python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            return
        fi
        [ -z "${PYTHON:-}" ] || break
    done
    echo "claimlog needs Python 3.11 or later. Install it, or name it: make PYTHON=/path/to/python" >&2
    exit 1
}

# The path is part of it because a moved .venv still points at the old checkout.
fingerprint=$({ pwd -P; cat pyproject.toml requirements.lock 2>/dev/null || true; } | cksum)
stamp=.venv/installed-$wanted
if [ -x .venv/bin/python ] && [ "$(cat "$stamp" 2>/dev/null)" = "$fingerprint" ]; then
    exit 0
fi

if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    find_python
    echo "Creating .venv with $("$python" --version)"
    "$python" -m venv .venv || {
        echo "Could not create .venv. On Debian and Ubuntu, install python3-venv." >&2
        exit 1
    }
fi

case $wanted in
    service) set -- --constraint requirements.lock --editable . ;;
    dev | peers) set -- --constraint requirements.lock --editable ".[$wanted]" ;;
    lock) set -- uv ;;
    *) echo "usage: $0 [dev|peers|lock]" >&2; exit 2 ;;
esac
echo "Installing Python packages into .venv"
.venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
echo "$fingerprint" >"$stamp"
