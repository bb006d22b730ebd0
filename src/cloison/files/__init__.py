"""Reading and writing files safely, inside one profile's wall."""
