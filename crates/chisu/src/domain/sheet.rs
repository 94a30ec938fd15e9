//! A list of people as a spreadsheet saves it, and as one can safely open it again.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{GBK, UTF_8, UTF_16BE, UTF_16LE};

use crate::terminal::Safe;

pub struct Sheet {
    header: Vec<String>,
    /// Those under the header that are not empty.
    pub rows: Vec<Row>,
    delimiter: u8,
    /// It came from Excel, which reads UTF-8 only after a byte-order mark.
    needs_mark: bool,
}

pub struct Row {
    /// As the spreadsheet shows it.
    pub number: usize,
    cells: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Name,
    DisplayName,
    Department,
    Link,
}

impl Column {
    fn called(heading: &str) -> Option<Self> {
        let plain: String = heading.chars().filter(|c| c.is_alphanumeric()).collect();
        match plain.to_lowercase().as_str() {
            "name" | "账号" | "帐号" => Some(Self::Name),
            "displayname" | "姓名" => Some(Self::DisplayName),
            "department" | "部门" => Some(Self::Department),
            "link" => Some(Self::Link),
            _ => None,
        }
    }
}

impl Sheet {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over {} MiB; split it", MAX_BYTES >> 20);
        Self::parse(&bytes)
    }

    fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        let (text, encoding, is_damaged) =
            detector.guess(Some(b"cn"), Utf8Detection::Allow).decode(bytes);
        ensure!(
            !is_damaged
                && !text.contains('\0')
                && [UTF_8, GBK, UTF_16LE, UTF_16BE].contains(&encoding),
            "it is not text in UTF-8, UTF-16 or GB 18030; in Excel, save it as \"CSV UTF-8\""
        );
        let needs_mark = text.as_bytes() != bytes;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");

        let is_header =
            |row: &Row| row.cells.iter().any(|it| Column::called(it) == Some(Column::Name));
        let headers = b";\t,".iter().filter_map(|&delimiter| {
            Some((rows(&text, delimiter).take(MAX_TITLE_ROWS).find(is_header)?, delimiter))
        });
        let (header, delimiter) = headers.max_by_key(|(header, _)| header.cells.len()).context(
            "no column is headed `name` or 账号; add that heading above the account names",
        )?;
        for (index, heading) in header.cells.iter().enumerate() {
            let mut earlier = header.cells[..index].iter().filter_map(|it| Column::called(it));
            let is_repeat =
                Column::called(heading).is_some_and(|it| earlier.any(|other| other == it));
            ensure!(!is_repeat, "row {}: two columns mean {heading:?}; delete one", header.number);
        }
        let rows: Vec<_> = rows(&text, delimiter)
            .filter(|row| row.number > header.number)
            .take(MAX_ROWS + 1)
            .collect();
        ensure!(!rows.is_empty(), "it has nobody under its headings; add a row for each person");
        ensure!(rows.len() <= MAX_ROWS, "it has over {MAX_ROWS} people; split it");
        Ok(Self { header: header.cells, rows, delimiter, needs_mark })
    }

    /// `None` if the sheet has no such column.
    pub fn cell<'r>(&self, row: &'r Row, column: Column) -> Option<&'r str> {
        Some(row.cells.get(self.place(column)?).map_or("", String::as_str))
    }

    /// Catches the slips that would put one person's cells in another's row or column.
    pub fn check_shape(&self, Row { cells, .. }: &Row) -> anyhow::Result<()> {
        ensure!(
            cells.iter().skip(self.header.len()).all(|cell| cell.trim().is_empty()),
            "it has more cells than there are headings; put quotes around a cell with a comma in it"
        );
        let has_rows = |cell: &String| {
            let parts = |line: &str| line.split(char::from(self.delimiter)).count();
            cell.lines().skip(1).any(|line| parts(line) >= self.header.len().max(2))
        };
        ensure!(
            !cells.iter().any(has_rows),
            "a cell runs on into the rows below; close its quotes"
        );
        Ok(())
    }

    /// Prints the sheet as UTF-8 with commas, with `links` in its `link` column.
    pub fn print_with(&self, links: impl Iterator<Item = String>) -> anyhow::Result<()> {
        let (mut out, is_terminal) = (io::stdout().lock(), io::stdout().is_terminal());
        if self.needs_mark && !is_terminal {
            out.write_all("\u{feff}".as_bytes())?;
        }
        let place = self.place(Column::Link).unwrap_or(self.header.len());
        let mut writer = csv::Writer::from_writer(out);
        let rows = self.rows.iter().map(|row| &row.cells).zip(links);
        for (cells, link) in std::iter::once((&self.header, "link".into())).chain(rows) {
            let mut cells: Vec<_> = cells.iter().map(|cell| as_text(cell)).collect();
            cells.resize(self.header.len().max(place + 1), String::new());
            cells[place] = link;
            let shown = |cell: String| if is_terminal { Safe(cell).to_string() } else { cell };
            writer.write_record(cells.into_iter().map(shown))?;
        }
        Ok(writer.flush()?)
    }

    fn place(&self, column: Column) -> Option<usize> {
        self.header.iter().position(|heading| Column::called(heading) == Some(column))
    }
}

/// The rows that are not empty.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.delimiter(delimiter).has_headers(false).flexible(true);
    let mut number = 0;
    let rows = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok).map(
        move |record| {
            // The reader skips blank lines, which a spreadsheet counts.
            let start = record.position().map_or(0, |position| position.byte() as usize);
            number += 1 + text.bytes().skip(start).take_while(|&byte| byte == b'\n').count();
            let unguard = |cell: &str| {
                cell.strip_prefix('\'').filter(|it| is_formula(it)).unwrap_or(cell).into()
            };
            Row { number, cells: record.iter().map(unguard).collect() }
        },
    );
    rows.filter(|row| row.cells.iter().any(|cell| !cell.trim().is_empty()))
}

/// A spreadsheet takes a cell that starts with an apostrophe for text.
fn as_text(cell: &str) -> String {
    if is_formula(cell) { format!("'{cell}") } else { cell.into() }
}

fn is_formula(cell: &str) -> bool {
    cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || cell.starts_with(['\t', '\n'])
}

const MAX_BYTES: u64 = 64 << 20;
const MAX_ROWS: usize = 200_000;
const MAX_TITLE_ROWS: usize = 20;

#[cfg(test)]
mod tests {
    use super::*;

    fn people(bytes: &[u8]) -> Vec<String> {
        let sheet = Sheet::parse(bytes).unwrap();
        let cells =
            |row| [Column::Name, Column::DisplayName].map(|it| sheet.cell(row, it).unwrap());
        sheet.rows.iter().map(|row| format!("{} {}", row.number, cells(row).join(" "))).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_people_in_the_same_rows() {
        let text = "员工名单,,\n\n 账号 ,备注,姓名\nzs,\"a\nb\",张三\n,,\n\nls,,李𠮷\n\n";
        for text in [
            text.into(),
            text.replace('\n', "\r\n"),
            text.replace(',', "\t"),
            text.replace(',', ";"),
        ] {
            let marked = format!("\u{feff}{text}");
            let utf16 = |order: fn(u16) -> [u8; 2]| {
                marked.encode_utf16().flat_map(order).collect::<Vec<_>>()
            };
            let gb18030 = encoding_rs::GB18030.encode(&text).0.into_owned();
            for bytes in [
                text.clone().into(),
                marked.clone().into(),
                utf16(u16::to_le_bytes),
                utf16(u16::to_be_bytes),
                gb18030,
            ] {
                assert_eq!(people(&bytes), ["4 zs 张三", "7 ls 李𠮷"]);
            }
        }
    }

    #[test]
    fn one_short_chinese_name_is_enough_to_tell_the_encoding() {
        for surname in "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗".chars() {
            for given in "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超秀霞平喆玥".chars()
            {
                let text = format!("name,display_name\na,{surname}{given}\n");
                let bytes = GBK.encode(&text).0;
                // These few are UTF-8 as well, for letters that no list of people is made of.
                if std::str::from_utf8(&bytes).is_err() {
                    assert_eq!(people(&bytes), [format!("2 a {surname}{given}")]);
                }
            }
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_one_way_says_why() {
        let refusal = |bytes: &[u8]| Sheet::parse(bytes).err().unwrap().to_string();
        assert!(refusal("姓名,部门\n张三,研发".as_bytes()).contains("no column is headed"));
        assert!(refusal("name,账号\na,b".as_bytes()).contains("two columns"));
        assert!(refusal(b"name\n\n").contains("nobody"));
        assert!(refusal(b"PK\x03\x04\0\0").contains("save it as"));
        for slip in ["name,department\na,R,D\n", "name,department\na,\"R\nb,D\n"] {
            let sheet = Sheet::parse(slip.as_bytes()).unwrap();
            assert!(sheet.check_shape(&sheet.rows[0]).is_err(), "{slip}");
        }
    }
}
