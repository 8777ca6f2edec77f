<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/earmark">
    <file alias="default">default.safetensors</file>
    <file alias="scenes">scenes.safetensors</file>
    <file alias="events">events.safetensors</file>
    <file alias="chu2008">chu2008.safetensors</file>
    <file alias="chu2008-8k">chu2008-8k.safetensors</file>
    <file alias="network-1">network-1.safetensors</file>
  </gresource>
</gresources>
