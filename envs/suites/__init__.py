"""The suites. Any `SuiteSpec` that a module of this package defines is in `suite.SUITES`."""
