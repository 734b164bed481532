package whatif

// PlacePod is how every question places a pod.
var PlacePod = placePod
