//! Matching what people type to look for a colleague: characters, pinyin, or its initials.

use pinyin::ToPinyinMulti;

/// Words, each of which must be found in some field.
pub(crate) struct Query(Vec<Vec<char>>);

impl Query {
    pub fn new(text: &str) -> Self {
        let word = |word: &str| word.chars().filter(|&c| c != '\'').map(fold).take(63).collect();
        Self(text.split_whitespace().take(MAX_WORDS).map(word).collect())
    }

    pub fn matches(&self, fields: [&str; 3]) -> bool {
        self.0.iter().all(|word| word.is_empty() || fields.iter().any(|it| contains(it, word)))
    }
}

/// A Chinese character stands for itself, for any of its readings, or for a reading's initial.
fn contains(field: &str, word: &[char]) -> bool {
    // Bit n: the word's first n characters match up to here.
    let mut matched = 0u64;
    for character in field.chars().filter(|&c| !matches!(c, ' ' | '\'' | '·')) {
        let (before, readings) = (std::mem::take(&mut matched) | 1, character.to_pinyin_multi());
        for at in (0..word.len()).filter(|at| before >> at & 1 == 1) {
            matched |= u64::from(word[at] == fold(character)) << (at + 1);
            for reading in readings.into_iter().flatten().map(|reading| reading.plain()) {
                let alike = |(own, typed): &(char, &char)| {
                    own == *typed || (*own == 'ü' && matches!(typed, 'v' | 'u'))
                };
                let length = reading.chars().zip(&word[at..]).take_while(alike).count();
                if length == 0 {
                    continue;
                }
                let is_whole = length == reading.chars().count() || at + length == word.len();
                let is_zh_ch_or_sh = length > 1 && word[at + 1] == 'h';
                matched |= (1 | u64::from(is_zh_ch_or_sh) << 1) << (at + 1);
                matched |= u64::from(is_whole) << (at + length);
            }
        }
        if matched >> word.len() & 1 == 1 {
            return true;
        }
    }
    false
}

fn fold(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

const MAX_WORDS: usize = 8;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_are_found_as_their_colleagues_type_them() {
        let finds = |text: &str, fields| Query::new(text).matches(fields);
        let zhang = ["e1024", "张三丰", "研发部 R&D"];
        for text in ["", "张", "三丰", "zhangsan", "Zhang San", "zsf", "zhsf", "zhangs", "张sanfe"]
        {
            assert!(finds(text, zhang), "{text}");
        }
        for text in ["1024", "yanfa", "yfb", "r&d", "研发 张"] {
            assert!(finds(text, zhang), "{text}");
        }
        for text in ["李", "zhangsi", "angsan", "zf", "财务 张", "%", "sanzhang"] {
            assert!(!finds(text, zhang), "{text}");
        }
        // Surnames with a reading of their own, and the vowel that keyboards lack.
        for (text, name) in
            [("shantian", "单田芳"), ("zeng", "曾毅"), ("lvbu", "吕布"), ("lubu", "吕布")]
        {
            assert!(finds(text, ["x", name, ""]), "{text}");
        }
        assert!(finds("o'brien", ["x", "Pat O'Brien", ""]));
    }
}
