"""The forward pass of a finite optic: where a process goes, one draw or one distribution a step."""
