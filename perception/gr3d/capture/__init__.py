"""Reading a folder of RGB-D images, with their cameras."""
