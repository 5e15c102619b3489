"""What explaining a survivor needs inside the user's process: watching calls, writing them down, and making them."""
