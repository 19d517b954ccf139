"""The bundled scenarios, and the JSON Schema of scenario files. Every case in them is invented."""
