"""What several tasks share: geometry for their rules, moves for their experts, and evidence for their diagnoses."""
