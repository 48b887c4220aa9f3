"""Many runs, on one machine or a cluster."""
