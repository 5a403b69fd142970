"""From a user's OBJ, STL, GLB or URDF file to a `MeshAsset`."""
