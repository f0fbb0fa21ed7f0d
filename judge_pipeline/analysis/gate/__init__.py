"""Whether a run may ship. All of the policy is here, and every output only renders its `Verdict`."""
