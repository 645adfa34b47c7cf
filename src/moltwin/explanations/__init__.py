"""What drives one patient's risk."""
