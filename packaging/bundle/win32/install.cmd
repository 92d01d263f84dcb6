@echo off
rem Puts the program in this user's Start menu and has it open .case files. Run it again after a move.
set "PROGRAM=%~dp0Handwriting Workbench.exe"
set "CLASSES=HKCU\Software\Classes"
reg add "%CLASSES%\.case" /ve /d "HandwritingWorkbench.Case" /f
reg add "%CLASSES%\HandwritingWorkbench.Case" /ve /d "Handwriting Workbench case" /f
reg add "%CLASSES%\HandwritingWorkbench.Case\DefaultIcon" /ve /d "\"%PROGRAM%\",0" /f
reg add "%CLASSES%\HandwritingWorkbench.Case\shell\open\command" /ve /d "\"%PROGRAM%\" open \"%%1\"" /f
powershell -NoProfile -Command "$link = (New-Object -ComObject WScript.Shell).CreateShortcut([Environment]::GetFolderPath('Programs') + '\Handwriting Workbench.lnk'); $link.TargetPath = $env:PROGRAM; $link.Save()"
