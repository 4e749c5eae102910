// This file keeps the go command out of node_modules. The page has no Go code.
module ui

go 1.26.0
