"""The arithmetic of the audio front end."""
