module github.com/smad/smad

go 1.26.0
