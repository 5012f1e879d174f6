extension Folder {
    /// A segment that is packed anew may come out larger, by one part in this many.
    private static var growthParts: Int { 16 }
    /// What the segment takes that an intent begins.
    private static var newSegmentBytes: Int { 32_000 }

    /// Throws unless there is room to rewrite segments of these sizes, one at a time.
    ///
    /// Work that commits an intent asks first, because no other write can pass an intent whose work is stuck.
    /// - Parameter job: For the message, as in "The erase".
    func requireRoom(toRewrite sizes: [Int], for job: String, remedy: EventStoreError.Remedy? = nil) throws {
        guard let largest = sizes.max() else { return }
        let needed = largest + largest / Self.growthParts + Self.newSegmentBytes
        let free = try files.room(in: path)
        guard free < needed else { return }
        throw EventStoreError(
            .io,
            "\(job) needs \((needed + 999) / 1000) kB of free room to rewrite a segment, and there is room for "
                + "\(free / 1000) kB in \(path). Nothing was changed. Free some space and try again.",
            systemCode: SystemError.diskFull, remedy: remedy)
    }
}
