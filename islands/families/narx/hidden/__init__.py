"""The search for hidden signals: filters, static curves, integrators, backlash and hysteresis."""
