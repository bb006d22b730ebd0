"""What DOCX, PPTX and XLSX share: an archive of XML parts, drawings and ways to show numbers."""
