"""One segmentation as a picture and in words: the reference's, or one sample's."""
