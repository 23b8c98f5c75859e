"""The page's overlays of structures, drawn as SVG."""
