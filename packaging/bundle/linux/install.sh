#!/usr/bin/env bash
# Puts the program in this user's menu and has it open .case files. Run it again after a move.
set -euo pipefail
folder=$(cd "$(dirname "$0")" && pwd)
share=${XDG_DATA_HOME:-$HOME/.local/share}
name=handwriting-workbench

mkdir -p "$share/applications" "$share/mime/packages" "$share/icons/hicolor/scalable/apps"
entry=$(<"$folder/$name.desktop")
printf '%s\n' "${entry/@FOLDER@/"$folder"}" >"$share/applications/$name.desktop"
cp "$folder/$name.xml" "$share/mime/packages/"
cp "$folder/_internal/workbench/resources/icon.svg" "$share/icons/hicolor/scalable/apps/$name.svg"
if command -v update-mime-database >/dev/null; then update-mime-database "$share/mime"; fi
if command -v update-desktop-database >/dev/null; then
    update-desktop-database "$share/applications"
fi
echo "Handwriting Workbench is in the menu, and opens .case files."
