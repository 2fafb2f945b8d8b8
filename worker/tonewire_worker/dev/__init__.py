"""A throw-away broker and the demo, for trying tonewire out."""
