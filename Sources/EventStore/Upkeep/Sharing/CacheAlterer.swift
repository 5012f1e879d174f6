/// Carries a shared log's alterations out in a cache, by the same steps as in a store of its own.
struct CacheAlterer: CacheAltering {
    let pruner: Pruner

    private var alterer: Alterer { pruner.alterer }

    func carryOut(_ intent: Alteration, rekeyingTo wrapping: Wrapping?, with writer: LogWriter) throws {
        if let subject = intent.forgotten {
            try StrayCopies(in: alterer.log).remove(about: subject, isInLog: true, with: writer)
        }
        try alterer.carryOut(intent, rekeyingTo: wrapping, with: writer)
    }

    func install(_ prologue: SharedPrologue, with writer: LogWriter) throws {
        try Cancellation.ignoring {
            try writer.adopt(SharedPrologue.features)
            if writer.active.end.position < prologue.cut.point.position { try skip(to: prologue.cut, with: writer) }
            try pruner.install(prologue, with: writer)
        }
    }

    /// Takes a cache that has slept through a prune up to the cut, with a gap. The prune that follows takes that away again.
    private func skip(to cut: Cut, with writer: LogWriter) throws {
        // The erases that it has missed are forgotten, so all goes that one would have taken along.
        try alterer.log.folder.setAside.removeDurably()
        try alterer.caches.discard()
        try writer.beginSegment()
        while case let next = writer.active.end.position + 1, next <= cut.point.position {
            try writer.writeAndSync([
                Frame(.lost, first: next, count: min(cut.point.position + 1 - next, Int(UInt32.max)))
            ])
        }
    }
}
