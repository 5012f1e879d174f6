/// How a checkpoint stands to a log. Whatever was made from the events up to a checkpoint asks this, and nothing else,
/// to learn whether it is still right.
enum Standing {
    /// Those events are as they were, though some may have been pruned. The next ones are all there.
    case goesOn
    /// These erases, retractions and repairs have reached some of those events since. Oldest first.
    case removed([Alteration])
    /// Events after the checkpoint have been pruned, through this position.
    case prunedPast(cut: Int)
    /// The checkpoint is of another log, or of a history that a restore has taken back.
    case anotherHistory
    /// A repair has lost the commit or the intent that would tell.
    case unknown

    var goesOn: Bool { if case .goesOn = self { true } else { false } }
}

extension LogReader {
    /// The end of this reader, for use within its handle. On confirmed events it costs no reading.
    func checkpointInHandle() throws -> Checkpoint {
        Checkpoint(logID: logID, position: position, fingerprint: try fingerprintIfWaiting(), epoch: try shownEpoch())
    }

    /// A checkpoint for a file in the store's folder.
    func checkpoint(at point: HistoryPoint) throws -> Checkpoint {
        Checkpoint(logID: logID, position: point.position, fingerprint: point.fingerprint, epoch: try shownEpoch())
    }

    /// A checkpoint that can be kept anywhere.
    func portableCheckpoint(at position: Int) throws -> Checkpoint {
        var checkpoint = try checkpoint(at: historyPoint(at: position))
        checkpoint.lastAlteration = try shownAlterations(from: 0).last.map(Checkpoint.AlterationID.init) ?? .none
        return checkpoint
    }

    /// The alterations whose outcome this reader shows, of those that began at this position or later.
    func shownAlterations(from start: Int) throws -> [Alteration] {
        let shown = try shownEpoch()
        return try alterations(whenEndWas: start..<Int.max).filter { $0.epoch < shown }
    }

    func standing(of checkpoint: Checkpoint) throws -> Standing {
        guard checkpoint.logID == logID else { return .anotherHistory }
        // It was made from confirmed events, at positions where this reader has waiting ones or none.
        if let tail, try !hasReached(checkpoint) || checkpoint.position > tail.base && checkpoint.fingerprint == nil {
            return .anotherHistory
        }
        guard try hasReached(checkpoint) else {
            // Another thread or process may have made it from a later reader. What has happened since is none of this
            // reader's business, but whether it is of the same history is.
            let later = try latest()
            guard try later.hasReached(checkpoint) else { return .anotherHistory }
            let standing = try later.standing(of: checkpoint)
            if case .removed = standing { return .goesOn } else { return standing }
        }

        let cut = try prunedThrough()
        guard checkpoint.position >= cut else { return .prunedPast(cut: cut) }

        if let fingerprint = checkpoint.fingerprint {
            let point = try historyPoint(at: checkpoint.position)
            if point.fingerprint != fingerprint {
                return point == .lost(at: point.position) ? .unknown : .anotherHistory
            }
        }
        guard try holdsLastAlteration(of: checkpoint) else { return .anotherHistory }

        let shown = try shownEpoch()
        guard checkpoint.epoch < shown else { return .goesOn }
        let news = try shownAlterations(from: checkpoint.position).filter { $0.epoch > checkpoint.epoch }
        guard news.count == checkpoint.epoch.alterationCount(until: shown) else { return .unknown }
        // A repair may also erase again what a file that was put back had brought along, wherever that lies.
        let removals = news.filter { $0.isRepair || $0.destroysContent && $0.from <= checkpoint.position }
        return removals.isEmpty ? .goesOn : .removed(removals)
    }

    /// A portable checkpoint in this log's own terms. Each cache of a shared log counts epochs for itself, so the one that a
    /// checkpoint has is found anew from the last alteration that its holder knows of.
    func adopting(_ checkpoint: Checkpoint) throws -> Checkpoint {
        let known = checkpoint.lastAlteration
        guard active.segment.header.belongsToCache, known != .none else { return checkpoint }
        var own = checkpoint
        if try known.through < prunedThrough() {
            // A repair may have lost intents that came between. The count then shows a gap only from the first epoch on.
            let later = try shownAlterations(from: 0)
            own.epoch = try later.contains(where: \.isRepair) ? .first : later.first?.epoch.lastFinished ?? shownEpoch()
        } else if let same = try alteration(known) {
            own.epoch = same.epoch.finished
        }
        return own
    }

    /// The same place, for a holder that has now dealt with its standing. Nil if the log has not been altered since.
    func informed(_ checkpoint: Checkpoint) throws -> Checkpoint? {
        let shown = try shownEpoch()
        guard checkpoint.epoch < shown else { return nil }
        var informed = checkpoint
        informed.epoch = shown
        // Only a checkpoint that leaves its handle can meet another history.
        if checkpoint.fingerprint != nil, let last = try shownAlterations(from: checkpoint.position).last {
            informed.lastAlteration = Checkpoint.AlterationID(last)
        }
        return informed
    }

    /// A checkpoint at the cut, for a holder that is known to have missed nothing before it.
    func movingToCut(_ checkpoint: Checkpoint) throws -> Checkpoint {
        let cut = try historyPoint(at: prunedThrough())
        var moved = checkpoint
        moved.position = cut.position
        moved.fingerprint = cut.fingerprint
        moved.epoch = try max(checkpoint.epoch, shownAlterations(from: 0).first?.epoch.lastFinished ?? shownEpoch())
        return moved
    }

    /// The erases and retractions that the checkpoint's holder has yet to hear of, as far as the log still records them.
    func removals(unheardAt checkpoint: Checkpoint) throws -> [Alteration] {
        let heard = try adopting(checkpoint).epoch
        // A waiting position may lie past the end that the confirmed log had at a later removal.
        return try shownAlterations(from: isReplica ? 0 : checkpoint.position).filter {
            $0.destroysContent && $0.epoch > heard
        }
    }

    /// False if the checkpoint comes from a later moment than this reader's.
    func hasReached(_ checkpoint: Checkpoint) throws -> Bool {
        try checkpoint.position <= lastPosition && checkpoint.epoch <= shownEpoch()
    }

    /// False if the checkpoint's holder was told of an alteration that this history has not had.
    func holdsLastAlteration(of checkpoint: Checkpoint) throws -> Bool {
        let known = checkpoint.lastAlteration
        guard known != .none, try known.through >= prunedThrough() else { return true }
        return try alteration(known) != nil
    }

    private func alteration(_ id: Checkpoint.AlterationID) throws -> Alteration? {
        guard id.through <= active.end.position else { return nil }
        return try alterations(whenEndWas: id.through..<id.through + 1).last { Checkpoint.AlterationID($0) == id }
    }
}
