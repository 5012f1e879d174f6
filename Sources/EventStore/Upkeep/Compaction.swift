/// Told now and then how much of a long job is done, from 0 to 1.
package typealias ProgressHandler = (Double) -> Void

extension Store {
    /// Seals the active segment, and repacks every segment that was written in small commits.
    package func compact(progress: ProgressHandler = { _ in }) throws {
        try locked { head in
            if head.segmentHasEvents { try writer.roll() }
            try folder.removeDurably(where: Folder.isTemporary)
        }
        try repackSealedSegments(progress: progress)
        try index.save(through: view())
    }

    /// Discards the index and all snapshots, and makes the index anew. Each snapshot returns with its projection's next use.
    package func rebuild(progress: ProgressHandler = { _ in }) throws {
        try locked { _ in try folder.snapshots.removeDurably() }
        try index.discard()
        let view = try view()
        for step in 1...20 {
            try index.consult(for: view.upTo(view.position * step / 20)) { _ in }
            progress(Double(step) / 20)
        }
        try index.save(through: view)
    }

    func repackSealedSegments(progress: ProgressHandler = { _ in }) throws {
        let active = try localView().head.segment.first
        let firsts = try Segment.list(in: folder).filter { $0 <= active }
        for (done, (first, next)) in zip(firsts, firsts.dropFirst()).enumerated() {
            let segment = try Segment(first: first, through: next - 1, in: folder)
            // Without a seal, the repack fails and says where.
            if try segment.seal().map({ $0.isWorthRepacking(events: next - first) }) != false {
                try repack(segment, through: next - 1)
            }
            progress(Double(done + 1) / Double(firsts.count - 1))
        }
    }

    /// Holds the lock only to begin and to publish. Readers that have the old file open read on in it.
    private func repack(_ segment: Segment, through last: Int) throws {
        // The draft is made under the lock, so an erase either sees it and removes it, or has replaced the segment.
        let begun = try locked { head -> (draft: SegmentDraft, epoch: Int)? in
            guard try segment.file.status().isLinked else { return nil }
            for name in try folder.list() where name.hasPrefix(segment.name) && Folder.isTemporary(name) {
                try folder.remove(name)
            }
            return (try SegmentDraft(segment.nextGeneration, in: folder), head.end.epoch)
        }
        guard let (draft, epoch) = begun else { return }
        try segment.rewrite(into: draft, through: last) { frame, repacker in
            frame.header.kind == .events
                ? try repacker.add(Block(whole: frame), frame.header) : try repacker.copy(frame)
        }
        try locked { head in
            // If the draft is gone, another handle has taken the job over.
            if head.end.epoch == epoch, try segment.file.status().isLinked {
                try unlessMissing { try draft.publish() } ?? ()
            }
        }
    }
}

extension Seal {
    fileprivate func isWorthRepacking(events: Int) -> Bool {
        blocks > 1 && rawBytes / blocks < BlockPacker.targetBytes / 4 && events / blocks < BlockPacker.targetEvents / 4
    }
}
