<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-handwriting-case">
    <comment>Handwriting Workbench case</comment>
    <icon name="handwriting-workbench"/>
    <glob pattern="*.case"/>
  </mime-type>
</mime-info>
