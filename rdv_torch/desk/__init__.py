"""The operations and the workers that the batch, the service and the command line share."""
