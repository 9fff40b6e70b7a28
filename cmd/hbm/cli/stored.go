package cli

// storedCommands are the commands that work on a folder of results.
var storedCommands []*command
