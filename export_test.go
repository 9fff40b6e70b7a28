package hbm

// Patience lets tests have shards divide simulations that are quick.
var Patience = &patience
