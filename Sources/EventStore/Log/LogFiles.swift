/// Where the readers of one handle find the log's files.
///
/// It keeps the sealed segments of the latest epoch that a reader has seen. Those of an earlier one close with their last
/// reader, so the handle lets go of whatever an alteration has replaced.
final class LogFiles: Sendable {
    let folder: Folder
    let durableEnd: DurableEndFile
    private let latest = Guarded<(epoch: Epoch, segments: SealedSegments?)>((.first, nil))

    init(in folder: Folder, durableEnd: DurableEndFile? = nil) {
        self.folder = folder
        self.durableEnd = durableEnd ?? DurableEndFile(in: folder)
    }

    func segments(at epoch: Epoch) -> SealedSegments {
        latest.withLock { latest in
            if latest.epoch == epoch, let segments = latest.segments { return segments }
            let segments = SealedSegments(in: folder) { [folder, durableEnd] end in
                try LogFiles(in: folder, durableEnd: durableEnd).requireNoRemoval(since: end)
            }
            // While an alteration is under way its files change at any moment, so each reader opens its own.
            if epoch >= latest.epoch { latest = (epoch, epoch.isUnfinished ? nil : segments) }
            return segments
        }
    }

    /// Lets go of every sealed segment that no reader is using.
    func closeSealedSegments() { latest.withLock { $0.segments = nil } }

    /// Throws unless the files still show all events up to `end` as they then were.
    ///
    /// A prune changes no event that it leaves, and whoever asks for one that it took gets an error of its own.
    private func requireNoRemoval(since end: LogEnd) throws {
        let known = end.epoch.onceFinished
        guard try durableEnd.epoch() ?? known > known else { return }
        guard let active = try durableEnd.read()?.active else { throw EventStoreError.overtaken }
        let log = LogReader(active, from: self)
        let news: [Alteration]
        do {
            guard try log.prunedThrough() <= end.position else {
                throw EventStoreError(prunedWhileReading: end.position)
            }
            news = try log.alterations(whenEndWas: end.position..<Int.max).filter { $0.epoch > known }
        } catch let error as EventStoreError where error.kind == .damaged {
            // Files that a conversion has reached look like that. True damage shows again in the next view.
            throw EventStoreError.overtaken
        }
        guard news.count == known.alterationCount(until: log.epoch.onceFinished),
            news.allSatisfy({ $0.changesNoEvent && $0.conversion == nil })
        else {
            throw EventStoreError.overtaken
        }
    }
}
