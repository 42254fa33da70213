"""Joint plans: escorts, household outings and meetings, settled as commitments before the day runs."""
