import EventFormats

// Synchronous on purpose: starting the concurrency runtime would cost every one-event append a thread pool.
Descriptor.reportWriteFailuresAsErrors()
Program.run(Array(CommandLine.arguments.dropFirst())).exit()
