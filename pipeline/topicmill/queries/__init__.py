"""Put a trained model to work on documents."""
