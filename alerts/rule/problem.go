package rule

import "spanledger/internal/config"

// Problems collects the mistakes in rules and receivers.
type Problems = config.Problems
