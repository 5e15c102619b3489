"""What each result depends on, and the results of earlier audits that still hold."""
