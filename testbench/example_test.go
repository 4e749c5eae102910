package testbench_test

import (
	"fmt"
	"log"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench"
)

// A test builds a fabric, pulls a cable, and sees the switch repeat its trap
// until someone represses it. No real time passes.
func Example() {
	bench, err := testbench.New(`
		Hca 1 "manager"
		[1] "switch"[1]
		Hca 1 "server"
		[1] "switch"[2]
		Switch 8 "switch"
		[1] "manager"[1]
		[2] "server"[1]`, testbench.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer bench.Close()
	manager, err := bench.Attach("manager")
	if err != nil {
		log.Fatal(err)
	}
	if err := manager.BringUp(); err != nil {
		log.Fatal(err)
	}
	if err := bench.Run(`Unlink "server"`, nil); err != nil {
		log.Fatal(err)
	}
	bench.Advance(2500 * time.Millisecond)
	for len(manager.Inbox()) > 0 {
		trap := <-manager.Inbox()
		notice := (*attrs.Notice)(trap.Data())
		fmt.Println("trap", notice.Trap(), "from LID", notice.IssuerLID(), "with TID", trap.TID())
	}
	// Output:
	// trap 128 from LID 2 with TID 1
	// trap 128 from LID 2 with TID 1
	// trap 128 from LID 2 with TID 1
}
