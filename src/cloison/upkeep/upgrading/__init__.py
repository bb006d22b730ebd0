"""What a profile of the first release is offered. Nothing here is done to it unasked."""
