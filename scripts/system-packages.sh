#!/bin/sh
# Sees to the system programs that the tests need. Installs them where it may, which is with apt
# as root or under password-less sudo. Otherwise it prints the one command that does, and fails.
set -eu

newer_node="the installer at https://nodejs.org (Vite needs Node 20.19 or a later 20, or 22.12 or newer)"

has() { command -v "$1" >/dev/null 2>&1; }

has_chromium() {
    if [ -n "${CHROMIUM:-}" ]; then
        has "$CHROMIUM" && return
        echo "CHROMIUM names $CHROMIUM, which is not a program. Correct it or unset it." >&2
        exit 1
    fi
    has chromium || has chromium-browser || has google-chrome
}

has_cjk_fonts() {
    [ "$(uname)" = Darwin ] || { has fc-list && [ -n "$(fc-list :lang=zh)" ]; }
}

# A Node that Vite runs on.
has_node() {
    has node && has npm && node -e '
        const [major, minor] = process.versions.node.split(".").map(Number);
        process.exit(+!(major > 22 || (major == 22 && minor >= 12) || (major == 20 && minor >= 19)))'
}

# Sets $missing to the packages to install. Takes a manager's names for Chromium, the fonts, Node,
# Firefox, WebKit's driver and Xvfb.
find_missing() {
    missing=
    has_chromium || missing="$missing $1"
    has_cjk_fonts || missing="$missing fontconfig $2"
    has git || missing="$missing git"
    [ "$(uname)" = Darwin ] || has bwrap || missing="$missing bubblewrap"
    [ "$(uname)" = Darwin ] || has socat || missing="$missing socat"
    has_node || missing="$missing $3"
    [ "$(uname)" = Darwin ] || has firefox-esr || has firefox || missing="$missing $4"
    [ "$(uname)" = Darwin ] || has WebKitWebDriver || missing="$missing $5"
    [ "$(uname)" = Darwin ] || has Xvfb || missing="$missing $6"
    [ "$(uname)" = Darwin ] || has systemd-analyze || missing="$missing systemd"
    has caddy || missing="$missing caddy"
    has espeak-ng || missing="$missing espeak-ng"
    [ -n "$missing" ] || exit 0
}

advise() {
    printf 'The tests need system programs that are missing. Install them with:\n\n    %s\n\n' "$1" >&2
    exit 1
}

if has apt-get; then
    chromium="chromium chromium-headless-shell" firefox=firefox-esr
    if grep -qsi ubuntu /etc/os-release; then chromium=chromium-browser firefox=firefox; fi
    find_missing "$chromium" fonts-noto-cjk "nodejs npm" "$firefox" webkit2gtk-driver xvfb
    # An old Node stays: apt would not replace it, and its npm conflicts with other builds of Node.
    if has node && has npm && ! has_node; then advise "$newer_node"; fi
    if [ "$(id -u)" = 0 ]; then
        as_root=
    elif has sudo && sudo -n true 2>/dev/null; then
        as_root="sudo -n"
    else
        advise "sudo apt-get update && sudo apt-get install$missing"
    fi
    echo "Installing$missing" >&2
    $as_root apt-get update -qq
    # shellcheck disable=SC2086  # One word for each package.
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
    # The package starts a web server on port 80. The tests want only the program.
    case "$missing" in *caddy*) [ ! -d /run/systemd/system ] || $as_root systemctl disable --now caddy ;; esac
    has_node || advise "$newer_node"
elif has dnf; then
    find_missing chromium google-noto-sans-cjk-fonts "nodejs npm" firefox webkitgtk6.0 xorg-x11-server-Xvfb
    advise "sudo dnf install$missing"
elif has pacman; then
    find_missing chromium noto-fonts-cjk "nodejs npm" firefox webkitgtk-6.0 xorg-server-xvfb
    advise "sudo pacman -S --needed$missing"
elif has brew; then
    find_missing chromium font-noto-sans-cjk node firefox "" ""
    advise "brew install$missing"
else
    find_missing Chromium "and a CJK font" Node Firefox WebKitWebDriver Xvfb
    advise "(your package manager):$missing"
fi
