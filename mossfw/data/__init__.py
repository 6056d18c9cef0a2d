"""What a model learns from: derived labels, self-play, consensus replies."""
