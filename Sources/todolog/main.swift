import EventFormats

// Synchronous on purpose: starting the concurrency runtime would cost every one-event append a thread pool.
Descriptor.reserveStandardNumbers()
Descriptor.reportWriteFailuresAsErrors()
keepFreedMemoryForReuse()
Program.run().exit()
