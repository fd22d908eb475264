"""An AdapterRevision's way: it is proposed, trained, validated, promoted and perhaps undone."""
