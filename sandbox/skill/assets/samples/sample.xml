<?xml version="1.0"?>
<sample><item id="1">first</item></sample>
