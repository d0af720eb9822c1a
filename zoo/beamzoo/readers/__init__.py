"""From a scanner's file to `ChannelData`, and back out to UFF."""
