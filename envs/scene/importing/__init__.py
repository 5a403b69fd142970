"""From a user's mesh or URDF file to a `MeshAsset`."""
