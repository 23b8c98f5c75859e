"""The logic of `action.yml`, whose steps call `benchwarden action`."""
