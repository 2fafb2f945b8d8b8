"""`tonewire doctor`: checks a deployment against its cluster. It writes nothing and joins no group."""
