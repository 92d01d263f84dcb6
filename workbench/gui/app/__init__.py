"""The main window with its menus, bars, start page and manual."""
