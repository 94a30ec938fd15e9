//! Small structures in memory, taken apart by `der` so that their shapes can be matched.

use der::asn1::AnyRef;
use der::{Decode, Reader, SliceReader, Tag, Tagged};

/// The value that `bytes` start with. Hardware pads its output, so what follows is ignored.
pub fn first(bytes: &[u8]) -> der::Result<AnyRef<'_>> {
    Ok(AnyRef::from_der_partial(bytes)?.0)
}

/// The values inside a constructed value.
pub fn fields(value: AnyRef<'_>) -> der::Result<Vec<AnyRef<'_>>> {
    if !value.tag().is_constructed() {
        return Err(value.tag().unexpected_error(Some(Tag::Sequence)).into());
    }
    let (mut reader, mut fields) = (SliceReader::new(value.value())?, Vec::new());
    while !reader.is_finished() {
        fields.push(reader.decode()?);
    }
    Ok(fields)
}
